import pytest
import torch
from torch import nn

from relnet import RelationLayer, RelationNet


@pytest.fixture
def inputs():
    torch.manual_seed(0)
    mask = torch.tensor([[1, 1, 1, 1, 1], [0, 1, 0, 1, 1], [0, 0, 0, 0, 0]]).bool()
    return torch.randn(3, 5, 4).double(), mask, torch.randn(3, 2).double()


@pytest.mark.parametrize(("widths", "query_size"), [((7,), 2), ((7, 5, 6), 2), ((7, 5), 0)])
def test_it_is_the_sum_of_g_over_ordered_pairs_of_real_objects(inputs, widths, query_size):
    objects, mask, query = inputs
    layer = RelationLayer(4, query_size, widths=widths).double()
    g = nn.Sequential(*(part for linear in layer.children() for part in (linear, nn.ReLU())))
    wanted = torch.zeros(3, widths[-1]).double()
    for row, (real, asked) in enumerate(zip(mask, query[:, :query_size], strict=True)):
        for left in objects[row, real]:
            for right in objects[row, real]:
                wanted[row] += g(torch.cat([left, right, asked]))

    torch.testing.assert_close(layer(objects, mask, query if query_size else None), wanted)


def test_the_order_of_the_set_does_not_matter(inputs):
    objects, mask, query = inputs
    layer, order = RelationLayer(4, 2).double(), torch.tensor([3, 0, 4, 2, 1])

    shuffled = layer(objects[:, order], mask[:, order], query)

    torch.testing.assert_close(shuffled, layer(objects, mask, query))
    assert not torch.allclose(layer(objects[:, order], mask, query), shuffled)


def test_masked_objects_reach_neither_the_result_nor_a_gradient(inputs):
    objects, mask, query = inputs
    layer = RelationLayer(4, 2).double()
    spoilt = objects.masked_fill(~mask[..., None], torch.nan).requires_grad_()

    result = layer(spoilt, mask.float(), query)
    result.sum().backward()

    assert torch.equal(result, layer(objects, mask, query))
    assert torch.equal(spoilt.grad.any(dim=2), mask)
    assert layer.g1.weight.grad.isfinite().all()


def test_a_submodule_that_a_user_adds_is_no_part_of_g(inputs):
    layer, objects = RelationLayer(4).double(), inputs[0]
    before = layer(objects)

    layer.f = nn.Linear(256, 256).double()

    assert torch.equal(layer(objects), before)


def test_without_a_mask_every_object_counts(inputs):
    layer, objects = RelationLayer(4).double(), inputs[0]

    assert torch.equal(layer(objects), layer(objects, torch.ones(3, 5)))


def test_it_follows_another_layer_under_autocast(inputs):
    net, objects = nn.Sequential(nn.Linear(4, 6), RelationLayer(6)), inputs[0].float()

    with torch.autocast("cpu", torch.bfloat16):
        rounded = net(objects)

    assert (rounded - net(objects)).norm() < 0.05 * rounded.norm()


def test_wrong_shapes_are_refused(inputs):
    objects, mask, query = inputs
    for layer, given, name in [
        (RelationLayer(3), (objects,), "objects"),
        (RelationLayer(4), (objects[0],), "objects"),
        (RelationLayer(4), (objects, mask[:, :2]), "mask"),
        (RelationLayer(4), (objects, mask, query), "query"),
        (RelationLayer(4, 2), (objects, mask), "query"),
    ]:
        with pytest.raises(ValueError, match=f"expected {name}"):
            layer(*given)


def test_relation_net_is_built_from_it_and_keeps_the_papers_names_inside_another_module():
    one, other = (nn.ModuleDict({"net": RelationNet(9, 3)}) for _ in range(2))

    other.load_state_dict(one.state_dict())

    assert isinstance(one.net.relations, RelationLayer)
    assert torch.equal(one.state_dict()["net.g4.weight"], other.net.relations.g4.weight)
