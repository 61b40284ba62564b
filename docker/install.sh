#!/bin/sh
# Install Deixis with the extra `cpu` or `gpu`, with those for documents and agents, and derive what a first start would.
set -eu

pip install --no-cache-dir ".[$1,documents,mcp]"
deixis link --device cpu --text "This fills the cache."

if [ "$1" = cpu ]; then
    # The cache has the encoder as an int8 graph. Only a GPU reads the downloaded weights.
    rm -rf "$HF_HOME"
    python -c "import sys, torch; sys.exit(torch.version.cuda and 'TORCH_INDEX gave a CUDA build of torch.')"
fi
