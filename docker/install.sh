#!/bin/sh
# Install Deixis with the extra `cpu` or `gpu`, with those for documents and agents, and derive what a first start would.
set -eu

pip install --no-cache-dir ".[$1,documents,mcp]"
deixis link --device cpu --text "This fills the cache."

if [ "$1" = cpu ]; then
    python -c "import sys, torch; sys.exit(torch.version.cuda and 'TORCH_INDEX gave a CUDA build of torch.')"
fi
