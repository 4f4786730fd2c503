"""The model as a graph, and its way in from and out to a `.tflite` file."""
