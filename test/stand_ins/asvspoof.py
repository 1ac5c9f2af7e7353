import json
from dataclasses import asdict

import torch

from versa.models.quality.aasist_design import AasistDesign
from versa.models.quality.aasist_network import AasistNetwork

DESIGN = AasistDesign(filts=(9, (1, 4), (4, 4), (4, 8), (8, 8)), gat_dims=(8, 4))


def options(folder):
    torch.manual_seed(0)
    torch.save(AasistNetwork(DESIGN).state_dict(), folder / "random.pth")
    config = {"model_config": {"architecture": "AASIST", **asdict(DESIGN)}}
    (folder / "random.conf").write_text(json.dumps(config))
    return {"model_path": str(folder / "random.pth"), "model_config": str(folder / "random.conf")}
