"""Reading and cropping images, and arithmetic on boxes. Every stage may import this package."""
