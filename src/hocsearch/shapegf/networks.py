"""ShapeGF's encoder, score decoder and loss, with the authors' state_dict keys and shapes."""

import torch
from torch import Tensor, nn
from torch.nn.functional import relu

NOISE_LEVELS = torch.logspace(0, -2, 10)  # sigma, where a shape spans [-1, 1]
POOLED = 512  # features, each the maximum over the points


class Encoder(nn.Module):
    """A PointNet."""

    projection: Tensor | None  # (POOLED, Z), if its embeddings come from the pooled features

    def __init__(self, latent: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv1d(3, 128, 1), nn.BatchNorm1d(128)
        self.conv2, self.bn2 = nn.Conv1d(128, 128, 1), nn.BatchNorm1d(128)
        self.conv3, self.bn3 = nn.Conv1d(128, 256, 1), nn.BatchNorm1d(256)
        self.conv4, self.bn4 = nn.Conv1d(256, POOLED, 1), nn.BatchNorm1d(POOLED)
        self.fc1, self.fc_bn1 = nn.Linear(POOLED, 256), nn.BatchNorm1d(256)
        self.fc2, self.fc_bn2 = nn.Linear(256, 128), nn.BatchNorm1d(128)
        self.fc3 = nn.Linear(128, latent)
        self.register_buffer("projection", None, persistent=False)  # not one of the authors' keys

    def pooled(self, clouds: Tensor) -> Tensor:  # (B, N, 3) -> (B, POOLED)
        x = self.bn1(self.conv1(clouds.mT)).relu_()
        x = self.bn2(self.conv2(x)).relu_()
        x = self.bn3(self.conv3(x)).relu_()
        x = self.bn4(self.conv4(x))
        return x.max(dim=2).values if self.training else x.amax(dim=2)  # each the faster there

    def forward(self, clouds: Tensor) -> Tensor:  # (B, N, 3) -> (B, Z) the latent vectors
        x = relu(self.fc_bn1(self.fc1(self.pooled(clouds))))
        return self.fc3(relu(self.fc_bn2(self.fc2(x))))

    def embed(self, clouds: Tensor) -> Tensor:  # (B, N, 3) -> (B, Z)
        return self(clouds) if self.projection is None else self.pooled(clouds) @ self.projection


class ResidualBlock(nn.Module):
    def __init__(self, conditions: int, width: int) -> None:
        super().__init__()
        self.bn_0, self.fc_0 = nn.BatchNorm1d(width), nn.Conv1d(width, width, 1)
        self.bn_1, self.fc_1 = nn.BatchNorm1d(width), nn.Conv1d(width, width, 1)
        self.fc_c = nn.Conv1d(conditions, width, 1)
        nn.init.zeros_(self.fc_1.weight)

    def forward(self, x: Tensor, condition: Tensor) -> Tensor:  # (B, width, N), (B, Z + 4, N)
        change = self.fc_1(self.bn_1(self.fc_0(self.bn_0(x).relu_())).relu_())
        return x + change + self.fc_c(condition)


class ScoreDecoder(nn.Module):
    """The authors' `resnet_add` decoder, which has 24 blocks of width 256."""

    def __init__(self, latent: int, blocks: int, width: int) -> None:
        super().__init__()
        conditions = 3 + latent + 1
        self.conv_p = nn.Conv1d(conditions, width, 1)
        self.blocks = nn.ModuleList(ResidualBlock(conditions, width) for _ in range(blocks))
        self.bn_out, self.conv_out = nn.BatchNorm1d(width), nn.Conv1d(width, 3, 1)
        # Unlike the authors, start at no displacement: a short run has no steps to unlearn noise.
        for parameter in self.conv_out.parameters():
            nn.init.zeros_(parameter)

    def forward(
        self,
        points: Tensor,  # (B, N, 3)
        latent: Tensor,  # (B, Z)
        sigma: Tensor,  # (B,)
    ) -> Tensor:  # (B, N, 3) displacement back to the surface: the score times sigma squared
        per_shape = torch.column_stack([latent, sigma])[..., None].expand(-1, -1, points.shape[1])
        condition = torch.cat([points.mT, per_shape], dim=1)
        x = self.conv_p(condition)
        for block in self.blocks:
            x = block(x, condition)
        return self.conv_out(self.bn_out(x).relu_()).mT


def denoising_loss(
    encoder: nn.Module,
    decoder: nn.Module,
    clouds: Tensor,  # (B, N, 3) in the network's frame
    generator: torch.Generator,  # on the CPU, so that every device draws the same noise
) -> Tensor:
    """Mean of |g(x') - (x - x')|^2 / (2 sigma) for x' = x + sigma * noise; one sigma per shape."""
    level = torch.randint(len(NOISE_LEVELS), (len(clouds),), generator=generator)
    sigma = NOISE_LEVELS[level].to(clouds)
    offsets = sigma[:, None, None] * torch.randn(clouds.shape, generator=generator).to(clouds)
    error = decoder(clouds + offsets, encoder(clouds), sigma) + offsets
    return (error.square().sum(dim=2).mean(dim=1) / (2 * sigma)).mean()
