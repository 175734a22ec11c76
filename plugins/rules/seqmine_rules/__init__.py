"""Association rules, rules that pay consistently, and how rules change over time."""

lazy from seqmine_rules.association import Rule, Rules, rules
lazy from seqmine_rules.following.search import Topics, topics
lazy from seqmine_rules.following.telling import Topic
lazy from seqmine_rules.miner import RulesMiner
lazy from seqmine_rules.planting import Story, planted_posts
lazy from seqmine_rules.posts import hashtags
lazy from seqmine_rules.stream import PayingStream
lazy from seqmine_rules.transactions import Baskets, baskets
lazy from seqmine_rules.trcm import Changes, Trace, changes
lazy from seqmine_rules.utility import PayingRules, paying

__all__ = [
    "Baskets",
    "Changes",
    "PayingRules",
    "PayingStream",
    "Rule",
    "Rules",
    "RulesMiner",
    "Story",
    "Topic",
    "Topics",
    "Trace",
    "baskets",
    "changes",
    "hashtags",
    "paying",
    "planted_posts",
    "rules",
    "topics",
]
