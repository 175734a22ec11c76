"""Communities of travellers, from topic models of their places and hours."""

lazy from seqmine_communities.agreement import nmi
lazy from seqmine_communities.fitting import Communities, fit
lazy from seqmine_communities.generator import commuters
lazy from seqmine_communities.graph import Partition, louvain, overlap_graph
lazy from seqmine_communities.groups import MainSoFar, MembershipsSoFar
lazy from seqmine_communities.miner import CommunitiesMiner
lazy from seqmine_communities.selection import Selection, select
lazy from seqmine_communities.topics import Topics, load

__all__ = [
    "Communities",
    "CommunitiesMiner",
    "MainSoFar",
    "MembershipsSoFar",
    "Partition",
    "Selection",
    "Topics",
    "commuters",
    "fit",
    "load",
    "louvain",
    "nmi",
    "overlap_graph",
    "select",
]
