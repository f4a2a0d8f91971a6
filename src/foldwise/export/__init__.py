"""A model as one ONNX graph, from raw columns to predictions.

Every matrix in the graph has the shape (width, rows), so that picking or joining columns copies whole runs.
"""
