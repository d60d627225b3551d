"""The first thing that a Job runs. It fetches the parcel, at the commit that was made for it, and hands over."""

import os
import sys
import tempfile
import zipfile

from huggingface_hub import hf_hub_download

dataset, commit, parcel = sys.argv[1:]
folder = tempfile.mkdtemp()
with zipfile.ZipFile(hf_hub_download(dataset, parcel, repo_type="dataset", revision=commit)) as archive:
    archive.extractall(folder)
os.chdir(folder)
os.execv(sys.executable, [sys.executable, "-m", "audit_core.remote.worker", dataset])
