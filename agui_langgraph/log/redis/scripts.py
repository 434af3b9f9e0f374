"""The steps that must be atomic. Each may be repeated, as its answer can get lost."""

import hashlib

Command = tuple[bytes | str | int, ...]


class Script:
    def __init__(self, source: str) -> None:
        self.source = source
        self.sha = hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest()

    def call(self, keys: list[str], *arguments: bytes | str | int) -> Command:
        return ("EVALSHA", self.sha, len(keys), *keys, *arguments)


# Returns the header of the run that stands: an earlier one, or the one given.
CLAIM = Script("""
local thread, request, state = unpack(KEYS)
local header, lease = unpack(ARGV)
local earlier = redis.call('GET', request) or redis.call('GET', thread)
if earlier then return earlier end
if redis.call('EXISTS', state) == 1 then return header end -- its withdrawal came first
redis.call('SET', thread, header, 'PX', lease)
redis.call('HSET', state, 'phase', 'running')
redis.call('PEXPIRE', state, lease)
return header
""")

# Renews or frees the thread, and adds events if they follow on from those stored.
WRITE = Script("""
local thread, request, run, state, log = unpack(KEYS)
local header, phase, lease, findable, kept, expected, after, last, events, trim, base_at, base = unpack(ARGV)
local stored_phase, top, base_id = unpack(redis.call('HMGET', state, 'phase', 'top', 'base'))
local holder = redis.call('GET', thread)

if phase == 'released' then
    if holder == header then redis.call('DEL', thread) end
elseif stored_phase == 'released' or (holder and holder ~= header) then
    return {'displaced', 0}
else
    holder = header
    redis.call('SET', thread, header, 'PX', lease)
end

for _, key in ipairs({request, run}) do
    local found = redis.call('GET', key)
    if findable == '0' then
        if found == header then redis.call('DEL', key) end
    elseif holder == header or not found or found == header then
        redis.call('SET', key, header, 'PX', findable)
    end
end

if not top then
    top = '0'
    redis.call('DEL', log)
end
local verdict = 'elsewhere'
if top == expected then
    verdict = 'written'
    if events ~= '' then
        top = last
        redis.call('XADD', log, top .. '-0', 'after', after, 'events', events)
    end
    if base then
        if base_id then redis.call('XDEL', log, base_id) end
        base_id = top .. '-' .. redis.call('HINCRBY', state, 'bases', 1)
        redis.call('XADD', log, base_id, 'at', base_at, 'base', base)
        redis.call('HSET', state, 'base', base_id)
    end
    if trim ~= '0' then redis.call('XTRIM', log, 'MINID', trim .. '-1') end
end
redis.call('HSET', state, 'phase', phase, 'top', top)
redis.call('PEXPIRE', state, lease)
redis.call('PEXPIRE', log, kept)
return {verdict, tonumber(top)}
""")

# Leaves a message for a worker. Returns whether the run that it is about still has an owner.
POST = Script("""
local inbox, state = unpack(KEYS)
local message, lease = unpack(ARGV)
redis.call('XADD', inbox, 'MAXLEN', '~', 10000, '*', 'message', message)
redis.call('PEXPIRE', inbox, lease)
return redis.call('EXISTS', state)
""")

SOURCES: dict[object, str] = {script.sha: script.source for script in (CLAIM, WRITE, POST)}
