"""Tool calls of a local model. docs/tool-calls.md has the rules.

call_format.py, known_formats.py    how a model spells calls, as data
prompting.py                        tools, earlier calls and their results in the prompt
finder.py, reader.py                where the calls of a reply begin, and what they say
schemas.py, lark.py, constraint.py  from the tools' schemas to the tokens that may come next
offer.py, rule.py                   all of that for one request, and its rule for the sampler
"""
