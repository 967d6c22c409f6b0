"""Finding the model and the pose that explain an object best."""
