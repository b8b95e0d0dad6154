"""The learnt detector: a small fully convolutional network, and its loss. It follows CenterNet (Zhou et al., 2019)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from edgecaps_runtime.detectors.learned.model import CELL, CHANNELS, NEUTRAL, OFFSET_UNIT, SIZE_UNIT

# Each is (channels, stride, dilation). The receptive field is 75 pixels, and a pixel costs 3,600 multiply-adds.
LAYERS = (16, 2, 1), (16, 1, 1), (32, 2, 1), (32, 1, 1), (32, 1, 2), (32, 1, 4), (32, 1, 1)
INITIAL_LOGIT = -4.0  # Nearly every cell is empty.
SIDES_PER_SIGMA, MIN_SIGMA = 6.0, 1.0  # of the target's Gaussian around an object's centre. The minimum is in pixels.
MIN_BOX_HEAT = 0.3  # A cell regresses an object's box only where that Gaussian is higher.


class DetectorNetwork(nn.Module):
    def __init__(self, *, motion: bool) -> None:
        super().__init__()
        self.motion = motion
        layers: list[nn.Module] = []
        before = 9 if motion else 3
        for channels, stride, dilation in LAYERS:
            convolution = nn.Conv2d(before, channels, 3, stride, dilation, dilation, bias=False)
            layers += [convolution, nn.BatchNorm2d(channels), nn.ReLU(inplace=True)]
            before = channels
        # The head runs at a stride of 4, so each of its positions predicts 2x2 cells.
        head = nn.Conv2d(before, 4 * CHANNELS, 1)
        assert head.bias is not None
        nn.init.zeros_(head.bias)
        nn.init.constant_(head.bias[:4], INITIAL_LOGIT)
        self.layers = nn.Sequential(*layers, head)

    def forward(self, *pictures: Tensor) -> Tensor:
        """Takes a frame and, with `motion`, the background and an earlier frame: [batch, H, W, 3], from 0 to 255."""
        frame, *others = (picture.float().permute(0, 3, 1, 2) for picture in pictures)
        planes = [frame - NEUTRAL]
        if self.motion:
            planes = [planes[0] / 2, frame - others[0], (frame - others[1]).abs()]
        maps: Tensor = self.layers(torch.cat(planes, dim=1) / 32)
        return maps


def detection_loss(maps: Tensor, boxes: Tensor, ignored: Tensor) -> Tensor:
    """A focal loss on the objects' centres, plus an L1 loss on the boxes of the cells around them.

    `boxes` [batch, max boxes, 4] is padded with boxes far outside the picture. The `ignored` cells [batch, rows,
    columns] may hold an unlabelled object, so they are not trained as background unless they are near a box's centre.
    """
    cells = functional.pixel_shuffle(maps.float(), 2)  # [batch, CHANNELS, rows, columns]
    rows, columns = (torch.arange(side, device=maps.device) for side in cells.shape[2:])
    centres = (boxes[..., :2] + boxes[..., 2:]) / 2
    sides = boxes[..., 2:] - boxes[..., :2]
    centre_cells = (centres / CELL).floor()
    sigmas = (sides / SIDES_PER_SIGMA).clamp(min=MIN_SIGMA) / CELL
    across = ((columns - centre_cells[..., :1]) / sigmas[..., :1]) ** 2
    down = ((rows - centre_cells[..., 1:]) / sigmas[..., 1:]) ** 2
    distance, nearest = (across[:, :, None, :] + down[:, :, :, None]).min(dim=1)
    heat = (-distance.clamp(max=50) / 2).exp()

    logits = cells[:, 0]
    is_centre = distance == 0
    positive = -functional.logsigmoid(logits) * (-logits).sigmoid() ** 2
    negative = -functional.logsigmoid(-logits) * logits.sigmoid() ** 2 * (1 - heat) ** 4 * (~ignored | (heat > 0.05))
    centre_loss = torch.where(is_centre, positive, negative).sum() / (is_centre.sum() + 1)

    truth = torch.cat([centres, sides], dim=2).gather(1, nearest.flatten(1)[..., None].expand(-1, -1, 4))
    x, y, width, height = truth.view(*nearest.shape, 4).unbind(3)
    offsets = (x - (columns + 0.5) * CELL) / OFFSET_UNIT, (y - (rows[:, None] + 0.5) * CELL) / OFFSET_UNIT
    wanted = torch.stack([*offsets, (width / SIZE_UNIT).log(), (height / SIZE_UNIT).log()], dim=1)
    # Dividing by the Gaussian's area gives a large object the same total weight as a small one.
    area = sigmas.prod(dim=2).gather(1, nearest.flatten(1)).view_as(heat)
    weights = heat * (heat > MIN_BOX_HEAT) / area
    box_loss = ((cells[:, 1:] - wanted).abs().mean(dim=1) * weights).sum() / (weights.sum() + 1)
    return centre_loss + box_loss * 2
