"""A camera's background model, and the estimation of changes in lighting and of camera motion."""
