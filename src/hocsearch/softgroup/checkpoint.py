"""Checkpoints: the weights under "net". Ours also name their architecture; the authors' do not."""

from dataclasses import asdict
from pathlib import Path

from hocsearch.errors import InputError
from hocsearch.files import check_format
from hocsearch.neural.checkpoints import load_strictly, read_checkpoint, save_checkpoint
from hocsearch.softgroup.architecture import ARCHITECTURES, Architecture
from hocsearch.softgroup.network import SoftGroup

FORMAT = 1
SHIPPED = Path(__file__).with_name("small.pt")
WHERE = (
    "The authors link to their ScanNet v2 model from "
    "https://github.com/thangvubk/SoftGroup. Download that, or train one with hocsearch."
)


def save_network(path: Path, network: SoftGroup) -> None:
    """Matrices and kernels are stored in half precision."""
    state = network.state_dict()
    weights = {key: (each.half() if each.ndim > 1 else each).cpu() for key, each in state.items()}
    contents = {"format": FORMAT, "architecture": asdict(network.architecture), "net": weights}
    save_checkpoint(path, contents)


def load_network(path: Path) -> SoftGroup:
    """Load every weight or refuse the file."""

    def refusal(cause: str) -> InputError:
        return InputError(f"Cannot use {path} as a SoftGroup checkpoint: {cause}. {WHERE}")

    if not path.is_file():
        raise refusal("there is no such file")
    stored = read_checkpoint(path, "net", refusal)
    try:
        check_format(path, stored.get("format", FORMAT), FORMAT)
        described = stored.get("architecture")
        network = SoftGroup(Architecture(**described) if described else ARCHITECTURES["scannet"])
    except (TypeError, LookupError) as error:
        raise refusal(f"its architecture is not one of ours ({error})") from error
    load_strictly(network, stored["net"], refusal)
    return network.eval()
