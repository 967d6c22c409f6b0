"""From a scan to target objects: their boxes, their points and the frames that show them."""
