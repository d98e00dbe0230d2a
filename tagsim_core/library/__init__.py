"""The parts of `TagSetKMeans`: its parameters, its inputs, and learning from a stream."""
