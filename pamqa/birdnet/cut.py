"""Cutting the slow front end off the stock model."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from pamqa.birdnet.frontend import FRAMES, MELS, Band, Floats, mel_waves

# Places in the graph of the v2.4 FP32 model.
_FRONT_END_OPERATORS = 95
_FEATURES, _EMBEDDING, _LOGITS = 265, 545, 546
_SCALES, _OFFSETS = 163, 162
_TAPER_MEL_EXPONENT = ((129, 166, 165), (126, 168, 167))


def cut_model(stock: bytes) -> tuple[bytes, list[Band]]:
    """Return a model from features to logits and embeddings, and the constants that make the features."""
    model = schema.ModelT.InitFromPackedBuf(stock, 0)
    graph = model.subgraphs[0]

    def constant(index: int) -> Floats:
        tensor = graph.tensors[index]
        return np.frombuffer(model.buffers[tensor.buffer].data, np.float32).reshape(tensor.shape)

    bands = [
        Band(constant(taper).copy(), mel_waves(constant(mel)), constant(exponent).item(), float(scale), float(offset))
        for (taper, mel, exponent), scale, offset in zip(
            _TAPER_MEL_EXPONENT, constant(_SCALES), constant(_OFFSETS), strict=True
        )
    ]
    graph.operators = graph.operators[_FRONT_END_OPERATORS:]
    graph.inputs, graph.outputs = [_FEATURES], [_LOGITS, _EMBEDDING]
    # The shape in the file is a placeholder, with which allocation fails.
    graph.tensors[_FEATURES].shape = [1, MELS, FRAMES, len(bands)]
    graph.tensors[_FEATURES].shapeSignature = [-1, MELS, FRAMES, len(bands)]
    model.signatureDefs = []
    builder = flatbuffers.Builder(len(stock) + (1 << 20))
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output()), bands
