"""Version 1 of the model file, whose arrays lie in the order in which its JSON comes to them."""

from typing import Any

from cotrain.storage._json import n_bytes


def name_the_arrays(header: dict[str, Any]) -> None:
    """Give each array a name and a place, as later versions do."""
    places = header["arrays"] = {}
    end, unvisited = 0, [header["model"]]
    while unvisited:
        match node := unvisited.pop():
            case {"array": str(dtype), "shape": shape}:
                node["array"] = name = str(len(places))
                places[name] = {"dtype": dtype, "shape": shape, "offset": end}
                end += n_bytes(dtype, shape)
            case dict():
                unvisited += reversed(node.values())
            case list():
                unvisited += reversed(node)
