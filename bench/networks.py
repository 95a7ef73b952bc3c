"""The benchmark networks in PyTorch, with seeded weights."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

VOCABULARY = 30522


class LastStepLstm(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(16, 64, batch_first=True)
        self.dense = nn.Linear(64, 8)

    def forward(self, x: Tensor) -> Tensor:
        scores: Tensor = self.dense(self.lstm(x)[0][:, -1])
        return scores


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            normalised(nn.Conv2d(inputs, outputs, 3, stride, 1)),
            nn.Conv2d(outputs, outputs, 3, 1, 1),
            nn.BatchNorm2d(outputs),
        )
        self.shortcut = nn.Identity() if stride == 1 else nn.Conv2d(inputs, outputs, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.body(x) + self.shortcut(x))


class BertEncoder(nn.Module):
    def __init__(self) -> None:
        from transformers import BertConfig, BertModel

        super().__init__()
        config = BertConfig(
            vocab_size=VOCABULARY,
            hidden_size=384,
            num_hidden_layers=6,
            num_attention_heads=12,
            intermediate_size=1536,
            initializer_range=0.05,  # The default leaves attention almost uniform.
            attn_implementation="eager",
        )
        self.bert = BertModel(config, add_pooling_layer=False)

    def forward(self, tokens: Tensor) -> Tensor:
        states: Tensor = self.bert(tokens).last_hidden_state
        return states


def normalised(conv: nn.Conv2d) -> nn.Module:
    return nn.Sequential(conv, nn.BatchNorm2d(conv.out_channels), nn.ReLU())


def classifier(channels: int, classes: int) -> nn.Module:
    return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, classes))


def mlp() -> nn.Module:
    return nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 4))


def gesture_conv1d() -> nn.Module:
    features = [nn.Conv1d(6, 16, 5), nn.ReLU(), nn.MaxPool1d(2), nn.Conv1d(16, 32, 3), nn.ReLU()]
    return nn.Sequential(*features, nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(32, 4), nn.Softmax(1))


def kws_dscnn() -> nn.Module:
    layers = [normalised(nn.Conv2d(1, 64, (10, 4), 2, (4, 1)))]
    for _ in range(4):
        layers += [normalised(nn.Conv2d(64, 64, 3, 1, 1, groups=64)), normalised(nn.Conv2d(64, 64, 1))]
    return nn.Sequential(*layers, classifier(64, 12))


def resnet8() -> nn.Module:
    blocks = [ResidualBlock(16, 16, 1), ResidualBlock(16, 32, 2), ResidualBlock(32, 64, 2)]
    return nn.Sequential(normalised(nn.Conv2d(3, 16, 3, 1, 1)), *blocks, classifier(64, 10))


def from_torchvision(name: str) -> nn.Module:
    from torchvision.models import get_model

    model: nn.Module = get_model(name, weights=None)
    return model


@dataclass(frozen=True)
class Network:
    build: Callable[[], nn.Module]
    input_shape: tuple[int, ...]
    takes_tokens: bool = False

    def sample(self, batch: int) -> Tensor:
        shape = (batch, *self.input_shape)
        return torch.randint(VOCABULARY, shape) if self.takes_tokens else torch.randn(shape)


NETWORKS = {
    "mlp": Network(mlp, (16,)),
    "gesture_conv1d": Network(gesture_conv1d, (6, 128)),
    "lstm": Network(LastStepLstm, (50, 16)),
    "kws_dscnn": Network(kws_dscnn, (1, 50, 10)),
    "resnet8": Network(resnet8, (3, 32, 32)),
    **{
        name: Network(partial(from_torchvision, name), (3, 224, 224))
        for name in ("mobilenet_v3_small", "mobilenet_v2", "efficientnet_b0", "resnet18", "resnet50")
    },
    "minilm_l6": Network(BertEncoder, (128,), takes_tokens=True),
}


def vary_parameters(model: nn.Module) -> None:
    """Replaces the zeros and ones of a fresh network, which would hide a dropped bias or scale."""
    for name, parameter in model.named_parameters():
        if name.endswith("bias"):
            parameter.normal_(0, 0.1)
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm2d | nn.LayerNorm):
            layer.weight.uniform_(0.5, 1.0)
        if isinstance(layer, nn.BatchNorm2d):
            # Centred on zero, a deep untrained network amplifies rounding errors as no trained one does.
            layer.bias.normal_(0.5, 0.2)


def calibrate_batch_norms(model: nn.Module, samples: Tensor) -> None:
    """Measures each BatchNorm's statistics, so that activations neither vanish nor explode with depth."""
    norms = [layer for layer in model.modules() if isinstance(layer, nn.BatchNorm2d)]
    for norm in norms:
        norm.momentum = 1.0
        norm.train()
    if norms:
        model(samples)
    model.eval()


def export(name: str, batch: int, model_path: Path, inputs_path: Path) -> None:
    """Writes the network as ONNX with a fixed batch, and a sample input as .npz."""
    network = NETWORKS[name]
    torch.manual_seed(0)
    model = network.build().eval()
    with torch.no_grad():
        vary_parameters(model)
        calibrate_batch_norms(model, network.sample(2))
        sample = network.sample(batch)
        torch.onnx.export(
            model,
            (sample,),
            model_path,
            input_names=["x"],
            output_names=["y"],
            opset_version=18,
            dynamo=False,
        )
    np.savez(inputs_path, x=sample.numpy())
