"""The default teacher."""

DEFAULT_TEACHER = "facebook/detr-resnet-50"
