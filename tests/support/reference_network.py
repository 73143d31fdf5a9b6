"""The papers' networks in plain PyTorch: the tests' oracle and the benchmarks' baseline.

A tree is a nested tuple `(label, children)`. No equation is shared with `astvec.network`. The
equations use the papers' symbols, and `w` maps a unit's weight names to tensors.
"""

from collections import defaultdict
from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional


def to_nested_trees(forest):
    """Return each program of `forest` as a list of trees."""
    children = forest.children.tolist()
    child_offsets = forest.child_offsets.tolist()
    trees = []
    for label, (start, stop) in zip(forest.label.tolist(), pairwise(child_offsets), strict=True):
        trees.append((label, [trees[child] for child in children[start:stop]]))
    roots = forest.statements.tolist()
    return [
        [trees[root] for root in roots[start:stop]]
        for start, stop in pairwise(forest.statement_offsets.tolist())
    ]


def embed_labels(module, labels):
    """Return the embeddings [labels, d]."""
    bags = module.vocabulary.build_bags(labels)
    table = module.weights["embedding"]
    return functional.embedding_bag(
        torch.from_numpy(bags.rows).to(table.device),
        table,
        torch.from_numpy(bags.offsets[:-1]).to(table.device),
        mode="sum",
        per_sample_weights=torch.from_numpy(bags.weights).to(table),
    )


def get_unit_weights(module):
    """Return the weights of `module` without the prefix `unit/`."""
    return {name.removeprefix("unit/"): weight for name, weight in module.weights.items()}


def encode_subtrees(weights, embeddings, subtrees):
    """Run lines 1 to 13 of xASTNN's Algorithm 2, with equations 1 to 4 as the paper writes them."""
    all_children = [child for _, children in subtrees for child in children]
    parents = torch.tensor(
        [index for index, (_, children) in enumerate(subtrees) for _ in children],
        dtype=int,
        device=embeddings.device,
    )
    x = embeddings[torch.tensor([label for label, _ in subtrees], device=embeddings.device)]
    h = encode_subtrees(weights, embeddings, all_children) if all_children else x[:0]

    def sum_children(terms):
        return torch.zeros_like(x).index_add(0, parents, terms)

    u_z, u_r, u_h = (x @ weights["unit/input"] + weights["unit/bias"]).chunk(3, 1)
    w_z, w_r = weights["unit/gates"].chunk(2, 1)
    z = torch.sigmoid(u_z + sum_children(h @ w_z))
    r = torch.sigmoid(u_r + sum_children(h @ w_r))
    candidate = torch.tanh(u_h + sum_children((h * r[parents]) @ weights["unit/candidate"]))
    return z * sum_children(h) + (1 - z) * candidate


def pool_recurrent(weights, sequences, layer_class=nn.GRU):
    """Apply xASTNN's equations 6 and 7 with PyTorch's recurrent layer."""
    dim = len(weights["readout/input"])
    hidden_size = len(weights["readout/recurrent"])
    parameters = {}
    for direction, suffix in enumerate(("l0", "l0_reverse")):
        for name, torch_name in (("input", "weight_ih"), ("recurrent", "weight_hh")):
            matrix = weights[f"readout/{name}"]
            gates = matrix.view(len(matrix), -1, 2, hidden_size)[:, :, direction]
            parameters[f"{torch_name}_{suffix}"] = gates.reshape(len(matrix), -1).T.contiguous()
        bias = weights["readout/bias"].view(-1, 2, hidden_size)[:, direction].flatten()
        parameters[f"bias_ih_{suffix}"] = bias
        parameters[f"bias_hh_{suffix}"] = torch.zeros_like(bias)
    packed = nn.utils.rnn.pack_sequence(sequences, enforce_sorted=False)
    layer = layer_class(dim, hidden_size, bidirectional=True, device="meta")
    states, _ = torch.func.functional_call(layer, parameters, (packed,))
    return nn.utils.rnn.pad_packed_sequence(states, padding_value=-torch.inf)[0].amax(0)


def run_algorithm_2(module, labels, programs):
    """Return the vectors of `programs` by the dynamic batching of the xASTNN paper."""
    weights = dict(module.weights.items())
    subtrees = [subtree for program in programs for subtree in program]
    states = encode_subtrees(weights, embed_labels(module, labels), subtrees)
    return pool_recurrent(weights, list(states.split([len(program) for program in programs])))


def run_astnn_batching(module, labels, programs):
    """Return the vectors of `programs` by ASTNN's dynamic batching (Zhang et al. 2019).

    One recursive call handles the k-th children of its nodes. Each call scatters its states into a
    tensor with a row for every statement of the batch, and the maximum is taken over all of those.
    """
    weights = dict(module.weights.items())
    embeddings = embed_labels(module, labels)
    subtrees = [subtree for program in programs for subtree in program]
    scattered_states = []

    def to_tensor(indices):
        return torch.tensor(indices, device=embeddings.device)

    def compute_states(nodes, statement_ids):
        x = embeddings[to_tensor([label for label, _ in nodes])]
        h = x @ weights["unit/input"] + weights["unit/bias"]
        groups = defaultdict(list)  # by child position, the nodes that have such a child
        for row, (_, children) in enumerate(nodes):
            for position in range(len(children)):
                groups[position].append(row)
        for position, rows in groups.items():
            child_states = compute_states(
                [nodes[row][1][position] for row in rows], [statement_ids[row] for row in rows]
            )
            h = h.index_add(0, to_tensor(rows), child_states)
        # ASTNN's code fills with zeros, which clips the maximum. Its equations do not.
        padding = h.new_full((len(subtrees), h.shape[1]), -torch.inf)
        scattered_states.append(padding.index_copy_(0, to_tensor(statement_ids), h))
        return h

    compute_states(subtrees, range(len(subtrees)))
    states = torch.stack(scattered_states).amax(0)
    return pool_recurrent(weights, list(states.split([len(program) for program in programs])))


def encode_recursively(module, labels, programs):
    """Return the vectors of `programs` for any architecture, one node at a time."""
    unit_weights = get_unit_weights(module)
    embeddings = embed_labels(module, labels)
    apply_unit = UNITS[module.architecture.unit]
    gains = module.weights["children/gain"].chunk(3) if module.architecture.operand_order else ()

    def compute_state(tree):
        label, children = tree
        states = list(map(compute_state, children))
        for position, gain in enumerate(gains[: len(states)]):
            states[position] = tuple(part * gain for part in states[position])
        return apply_unit(unit_weights, embeddings[label], states)

    sequences = [torch.stack([compute_state(tree)[0] for tree in program]) for program in programs]
    if module.architecture.readout == "max":
        return torch.stack([sequence.amax(0) for sequence in sequences])
    layer_class = {"gru": nn.GRU, "rnn": nn.RNN}[module.architecture.readout]
    return pool_recurrent(dict(module.weights.items()), sequences, layer_class)


# Each unit maps a node's embedding `x` and its children's states to its own state. A state is a
# tuple whose first item is the node's output.
def apply_grvu(w, x, children):
    u_z, u_r, u_h = (x @ w["input"] + w["bias"]).chunk(3)
    w_z, w_r = w["gates"].chunk(2, 1)
    z = torch.sigmoid(u_z + sum(h @ w_z for (h,) in children))
    r = torch.sigmoid(u_r + sum(h @ w_r for (h,) in children))
    candidate = torch.tanh(u_h + sum((h * r) @ w["candidate"] for (h,) in children))
    return (z * sum(h for (h,) in children) + (1 - z) * candidate,)


def apply_astnn(w, x, children):
    h = x @ w["input"] + w["bias"] + sum(h for _, h in children)
    return torch.stack([h, *(h_max for h_max, _ in children)]).amax(0), h


def apply_plain(w, x, children):
    return (torch.tanh(x @ w["input"] + w["bias"] + sum(h for (h,) in children)),)


def apply_gru_cell(w, x, h):
    return torch.gru_cell(
        x[None], h[None], w["input"].T, w["recurrent"].T, w["bias"], torch.zeros_like(w["bias"])
    )[0]


def apply_layer_norm(w, h, name="norm"):
    return functional.layer_norm(h, h.shape[-1:], w[f"{name}_gain"], w[f"{name}_bias"])


def apply_gru(w, x, children):
    for (h,) in children:
        x = apply_gru_cell(w, h, x)
    return (apply_layer_norm(w, x) if children else x,)


def apply_ggnn(w, x, children):
    if not children:
        return (x,)
    return (apply_layer_norm(w, apply_gru_cell(w, x, sum(h for (h,) in children))),)


def apply_treelstm(w, x, children):
    x_i, x_o, x_u, x_f = (x @ w["input"] + w["bias"]).chunk(4)
    h_i, h_o, h_u = (sum((h for h, _ in children), torch.zeros_like(x)) @ w["gates"]).chunk(3)
    c = torch.sigmoid(x_i + h_i) * torch.tanh(x_u + h_u)
    c = c + sum(torch.sigmoid(x_f + h @ w["forget"]) * c_k for h, c_k in children)
    return torch.sigmoid(x_o + h_o) * torch.tanh(c), c


def project_tokens(w, tokens):
    """Return the queries, keys and values of `tokens`."""
    return (tokens @ w["input"] + w["bias"]).chunk(3, -1)


def apply_transformer_layer(w, tokens, projections):
    """Apply the Transformer layer and max pooling: [nodes, tokens, d] to [nodes, d]."""
    positions = torch.arange(tokens.shape[1], device=tokens.device)
    relative_positions = (positions[None] - positions[:, None]).clamp(-4, 4) + 4
    bias = w["position_bias"].view(9, -1)[relative_positions].permute(2, 0, 1)
    q, k, v = (
        projection.unflatten(2, (len(bias), -1)).transpose(1, 2) for projection in projections
    )
    attended = functional.scaled_dot_product_attention(q, k, v, bias).transpose(1, 2).flatten(2)
    tokens = apply_layer_norm(w, tokens + attended @ w["output"] + w["output_bias"], "norm1")
    hidden = (tokens @ w["expand"] + w["expand_bias"]).relu()
    tokens = apply_layer_norm(w, tokens + hidden @ w["contract"] + w["contract_bias"], "norm2")
    return tokens.amax(1)


def apply_transformer(w, x, children):
    state = x, *project_tokens(w, x)
    if not children:
        return state
    tokens, *projections = (
        torch.stack(parts)[None] for parts in zip(state, *children, strict=True)
    )
    h = apply_transformer_layer(w, tokens, projections)[0]
    return h, *project_tokens(w, h)


UNITS = {
    "grvu": apply_grvu,
    "astnn": apply_astnn,
    "plain": apply_plain,
    "none": lambda w, x, children: (x,),
    "transformer": apply_transformer,
    "gru": apply_gru,
    "ggnn": apply_ggnn,
    "treelstm": apply_treelstm,
}


def batch_by_depth(programs, device="cpu"):
    """Batch whole trees as the GTE paper does: by depth and arity, with no shared subtrees.

    Return one `(labels, buckets)` per depth, deepest first. A bucket has the nodes of one arity,
    as rows `[node, *children]`, where the children index the next deeper level.
    """
    blocks = []
    level = [tree for (tree,) in programs]
    while level:
        buckets = {}
        next_level = []
        for node, (_, children) in enumerate(level):
            if children:
                child_indices = range(len(next_level), len(next_level) + len(children))
                buckets.setdefault(len(children), []).append([node, *child_indices])
                next_level += children
        labels = torch.tensor([label for label, _ in level], device=device)
        blocks.append((labels, [torch.tensor(rows, device=device) for rows in buckets.values()]))
        level = next_level
    return blocks[::-1]


def encode_by_depth(module, labels, blocks):
    """Return the root states of the Transformer unit over the result of `batch_by_depth`."""
    unit_weights = get_unit_weights(module)
    embeddings = embed_labels(module, labels)
    child_states = None
    for level_labels, buckets in blocks:
        states = embeddings[level_labels]
        if buckets:
            sequences = [
                torch.cat([states[bucket[:, :1]], child_states[bucket[:, 1:]]], 1)
                for bucket in buckets
            ]
            nodes = torch.cat([bucket[:, 0] for bucket in buckets])
            outputs = [
                apply_transformer_layer(unit_weights, tokens, project_tokens(unit_weights, tokens))
                for tokens in sequences
            ]
            states = states.index_copy(0, nodes, torch.cat(outputs))
        child_states = states
    return child_states
