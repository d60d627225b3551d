"""Models in llama.cpp's GGUF format, which holds the weights, config, tokenizer and chat template in one file.

transformers can open such a file itself, but an audit must not show differences that its loader made. That loader
drops rotary scaling, reads no split files, and fetches kernels from the Hub. So files are unpacked here.
"""
