"""Learning from a large pretrained detector, which names objects where it is sure of them."""
