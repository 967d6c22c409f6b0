"""What tells one SoftGroup from another, apart from its weights."""

from dataclasses import dataclass

from hocsearch.scan.classes import SCANNET20

OTHER = "other"  # a class for everything that is labelled as none of the rest


@dataclass(frozen=True)
class Architecture:
    channels: tuple[int, ...]  # per level of the U-Net
    blocks: int  # residual blocks on each side of a level
    colored: bool  # The input is colour and position; otherwise, surface direction and height.
    voxel: float  # metres
    spacing: float  # metres; the scan is thinned to one point per cell of this size
    coarse_face: float  # square metres; points are added on any face that is larger
    yaws: tuple[float, ...]  # degrees; the point heads' outputs are averaged over these turns
    stuff: tuple[str, ...]  # classes without instances
    things: dict[str, int]  # classes with instances, and the mean number of points in one
    radius: float  # metres within which shifted points are linked
    least_points: int  # in a class that is grouped, and in a mask
    core_score: float = 0.7  # A group is also proposed in parts, one for each core above this.

    @property
    def classes(self) -> tuple[str, ...]:
        return (*self.stuff, *self.things)


_SCANNET_POINTS = (
    3917, 12056, 2303, 8331, 3948, 3166, 5629, 11719, 1003, 3317, 4912, 10221, 3889, 4136, 2120,
    945, 3967, 2589,
)  # fmt: skip
ARCHITECTURES = {
    "scannet": Architecture(  # the authors'
        channels=(32, 64, 96, 128, 160, 192, 224),
        blocks=2,
        colored=True,
        voxel=0.02,
        spacing=0.01,
        coarse_face=0.005,
        yaws=(63.0,),
        stuff=SCANNET20[:2],
        things=dict(zip(SCANNET20[2:], _SCANNET_POINTS, strict=True)),
        radius=0.04,
        least_points=100,
        core_score=1.0,
    ),
    "small": Architecture(
        channels=(24, 32, 48, 64, 80),
        blocks=1,
        colored=False,
        voxel=0.06,
        spacing=0.04,
        coarse_face=0.0,
        yaws=(0.0, 112.5, 225.0, 337.5),
        stuff=("wall", "floor", OTHER),
        things={
            "chair": 900,
            "table": 1600,
            "cabinet": 2000,
            "bookshelf": 3000,
            "sofa": 4000,
            "bed": 6000,
            "trash bin": 600,
            "display": 500,
            "toilet": 900,
            "bathtub": 2800,
        },
        radius=0.06,
        least_points=30,
    ),
}
