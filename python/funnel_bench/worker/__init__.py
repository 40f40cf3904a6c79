"""The half of the python stage that runs in the user's interpreter, from Python 3.8 on.

It imports NumPy, Pillow or PyTorch only for data of their types.
"""
