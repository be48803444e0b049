"""Exports a Conna that was never trained twice: as it is served, and plainly, as PyTorch writes it."""

import torch
from torch import Tensor, nn

from vitrine_exporter.conna.export import export
from vitrine_exporter.conna.network import ITEM, SLOGAN, TEMPLATE, USER, norm
from vitrine_exporter.conna.objective import Conna
from vitrine_exporter.conna.train import build
from vitrine_exporter.job import Job

K = 8


class Plain(nn.Module):
    """The paper's network from ids to top k. It is spared the counting signals, masks and eligibility."""

    def __init__(self, model: Conna) -> None:
        super().__init__()
        self.network = model.transformer
        self.vectors = nn.ParameterList(
            table(torch.arange(len(table)))[:, :-1].clone() for table in model.tables
        )

    def forward(self, history: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        vectors, types, batch = self.vectors, self.network.types, history.shape[0]
        shared = torch.cat([vectors[USER][:1], vectors[SLOGAN][1:], vectors[TEMPLATE][1:]])
        x = torch.cat(
            [shared.expand(batch, -1, -1), nn.functional.embedding(history, vectors[ITEM]) + types[ITEM]], 1
        )
        for layer in self.network.encoder:
            x = layer(x, None)
        memory, x = norm(x), self.network.triggers().expand(batch, -1, -1)
        for layer in self.network.decoder:
            x = layer(x, None, (memory, None))
        items, slogans, template = self.network.query(norm(x)).split(self.network.shape.slots, 1)
        return (
            (items @ vectors[ITEM].T).topk(K).indices,
            slogans @ vectors[SLOGAN].T,
            template @ vectors[TEMPLATE].T,
        )


@torch.no_grad()
def run(job: Job) -> None:
    model = build(job)
    plain = Plain(model).eval()
    export(model, job)
    torch.onnx.export(
        plain,
        (torch.ones(2, 50, dtype=torch.long),),
        job.out / "plain.onnx",
        input_names=["history"],
        output_names=["items", "slogans", "templates"],
        dynamic_shapes=({0: torch.export.Dim("batch")},),
        external_data=False,
        verbose=False,
    )
