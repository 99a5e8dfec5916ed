"""How much a file may ask of the reader. Each limit lies well above real use."""

METADATA_BYTES = 128 << 20
METADATA_VALUES = 10_000_000
FOLDER_DEPTH = 64
CONTAINER_DEPTH = 32
"""Groups, structs or cells within one another."""
CONTAINER_MEMBERS = 100_000
CHANNELS = 1024
LONE_ROW_SAMPLES = 1 << 22
"""A single row longer than this is a stretch of time, whatever the signal."""
LOADED_BYTES = 256 << 20
"""The most that is read in one piece: a row, an HDF5 chunk, a text record or a list of labels."""
PICKLE_STEPS = 3_000_000
FREE_EXPANSION_BYTES = 256 << 20
EXPANSION_RATIO = 100


def most_expanded_bytes(file_bytes: int) -> int:
    """The most that a compressed or sparse file of this size may stand for."""
    return max(FREE_EXPANSION_BYTES, EXPANSION_RATIO * file_bytes)
