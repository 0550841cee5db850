"""Path features: how strongly shared words lead from the question to each sentence.

A rule that needs two sentences, such as "Ada is in team T" and "T may open door D", gives no
gradient until the network attends to both at once, so it stays at chance beside easier questions.
These features point at such sentences from the first update. They have no weights.
Shapes: B batch, N nodes, T tokens, U terms, Q places in the question, F features.
"""

import torch
from torch import Tensor

from relnet.networks.recurrent.constants import PATH_FLOOR
from relnet.networks.recurrent.tokens import Tokens


@torch.no_grad()
def path_features(tokens: Tokens, weight_U: Tensor, slots: int) -> Tensor:
    """Return (B, N, F): a sentence's reach, and that times its direct link to the question.

    Each word of the question shares its weight among the sentences that hold it: their direct
    links. Each passes that on through its other words, to sentences without that word of the
    question: their reach. A sentence with both joins two words of the question.
    """
    nodes, term_T = tokens.lengths_BN.shape[1], tokens.term_T
    # A word counts once in a sentence, however often it is there.
    mention_T, in_story_T = term_T * nodes + tokens.node_T, (tokens.node_T > 0).to(weight_U.dtype)
    sizes = weight_U.new_zeros(len(weight_U) * nodes).index_add_(0, mention_T, in_story_T)
    share_T = in_story_T / sizes[mention_T].clamp_(min=1)
    sentences_U = torch.zeros_like(weight_U).index_add_(0, term_T, share_T)

    slot_U = tokens.question_slots(slots)
    is_asked_U, weight_U = slot_U > 0, weight_U.square()
    source_T = (weight_U * is_asked_U / sentences_U.clamp(min=1))[term_T] * share_T
    bridge_T = (weight_U * ~is_asked_U / (sentences_U - 1).clamp(min=1))[term_T] * share_T

    sources_TQ = source_T.new_zeros(len(term_T), slots)
    direct_BNQ = tokens.node_sums(sources_TQ.scatter_(1, slot_U[term_T, None], source_T[:, None]))
    sent_TQ = direct_BNQ.flatten(0, 1).index_select(0, tokens.row_T) * share_T[:, None]
    sent_UQ = sent_TQ.new_zeros(len(weight_U), slots).index_add_(0, term_T, sent_TQ)
    reach_BNQ = tokens.node_sums(sent_UQ.index_select(0, term_T) * bridge_T[:, None])
    reach_BN = (reach_BNQ * (direct_BNQ == 0)).sum(dim=2)
    features_BNF = torch.stack([reach_BN, reach_BN * direct_BNQ.sum(dim=2)], dim=2)
    return features_BNF / (features_BNF.amax(dim=1, keepdim=True) + PATH_FLOOR)
