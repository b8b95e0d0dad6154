"""Reading and cropping images, and arithmetic on boxes."""
