"""The TensorRT backend, which runs engines on NVIDIA's GPUs.

The modules of this folder use these terms:

- An engine is a model that TensorRT has compiled, and a plan is an engine's serialized bytes.
- An engine's record is the JSON file beside its plan, which says how the plan was built and from which ONNX file.
- A session is one loaded engine, behind the interface that all of edgecaps' backends share.
- A graph is a CUDA graph, and a replay is one launch of a graph.
- A plain enqueue runs an engine through TensorRT's ordinary call, without a graph.
- To hold an array is to keep a copy of it on the GPU, so that it can be an input again without another upload.
"""
