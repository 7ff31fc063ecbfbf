import torch

from baselines.training.soap import Soap


def minimise(optimizer, loss, steps):
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = optimizer.defaults["lr"] * (1 - step / steps)
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
    return float(loss().detach())


def test_vectors_move_exactly_as_under_adam():
    ours, theirs = (torch.linspace(-1, 1, 5).requires_grad_() for _ in range(2))
    minimise(Soap([ours], 0.1, (0.9, 0.99), weight_decay=0.5), lambda: (ours - 3).cosh().sum(), 25)
    minimise(torch.optim.Adam([theirs], 0.1, (0.9, 0.99)), lambda: (theirs - 3).cosh().sum(), 25)
    torch.testing.assert_close(ours, theirs)


def test_it_solves_a_badly_conditioned_kernel_that_adam_does_not():
    torch.manual_seed(0)
    mixing = torch.logspace(0, -2, 6)[:, None] * torch.linalg.qr(torch.randn(6, 6)).Q
    target = torch.randn(6, 4, 3, 3)

    def remaining(make):
        kernel = torch.zeros_like(target, requires_grad=True)
        minimise(
            make([kernel], 0.1, (0.9, 0.99)),
            lambda: (mixing @ (kernel - target).flatten(1)).square().sum(),
            200,
        )
        return float((kernel.detach() - target).norm() / target.norm())

    assert remaining(Soap) < 0.05 < 0.2 < remaining(torch.optim.Adam)
