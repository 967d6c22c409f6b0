"""RGB-D to CAD retrieval: the ObjectNN benchmark and its systems. The main job loads none of it."""
