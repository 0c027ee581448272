"""The LSTM encoder and decoder that make `identify.matte` a text model, and their runs."""
