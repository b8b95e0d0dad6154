"""Reading and cropping images, and arithmetic on boxes. Every stage of the pipeline may import this package."""
