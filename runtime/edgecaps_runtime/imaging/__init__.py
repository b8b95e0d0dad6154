"""Reading, cropping and drawing on images."""
