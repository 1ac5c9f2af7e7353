"""The `auto` normaliser: texts are compared by how they can be read aloud."""
