"""The steps that must be atomic. Each may be repeated, as its answer can get lost. Times are in ms."""

from dataclasses import dataclass

Argument = bytes | str | int


@dataclass(slots=True)
class ScriptCall:
    source: str
    keys: list[str]
    arguments: list[Argument]


Command = ScriptCall | tuple[Argument, ...]

_SHARED = """
local function now()
    local time = redis.call('TIME')
    return time[1] * 1000 + math.floor(time[2] / 1000)
end

local function notify(notices, lease, kind, header)
    redis.call('XADD', notices, 'MINID', now() - lease, '*', 'kind', kind, 'header', header)
    redis.call('PEXPIRE', notices, lease)
end

-- The runs that wait for a thread, in order, without those whose worker has died.
local function line_of(queue)
    local line, fields = {}, redis.call('HGETALL', queue)
    for index = 1, #fields, 2 do
        local ticket, expiry, header = string.match(fields[index + 1], '(%d+) (%d+) (.*)')
        if tonumber(expiry) < now() then
            redis.call('HDEL', queue, fields[index])
        else
            table.insert(line, {request = fields[index], ticket = ticket, header = header})
        end
    end
    table.sort(line, function(a, b) return tonumber(a.ticket) < tonumber(b.ticket) end)
    return line
end

local function stand_in_line(queue, request, ticket, header, lease)
    redis.call('HSET', queue, request, ticket .. string.format(' %.0f ', now() + lease) .. header)
    redis.call('PEXPIRE', queue, lease)
end
"""

# Takes the thread, or a place in its line. Returns a header and, if that run waits in line, its ticket.
# The header is the one given if the claim worked. Otherwise it is the same request's, or the one in the way.
CLAIM = f"""{_SHARED}
local thread, request, state, queue = unpack(KEYS)
local header, fingerprint, lease, most_waiting = unpack(ARGV)
local earlier, holder, line = redis.call('GET', request), redis.call('GET', thread), line_of(queue)
if earlier then return {{earlier, ''}} end
if holder and (cjson.decode(holder).info or {{}}).fingerprint == fingerprint then return {{holder, ''}} end
for _, waiting in ipairs(line) do
    if waiting.request == request then return {{waiting.header, waiting.ticket}} end
end
if redis.call('EXISTS', state) == 1 then return {{header, ''}} end -- its withdrawal came first

local ticket = ''
if not holder and #line == 0 then
    redis.call('SET', thread, header, 'PX', lease)
elseif #line < tonumber(most_waiting) then
    local time = redis.call('TIME')
    ticket = time[1] .. string.format('%06d', time[2])
    stand_in_line(queue, request, ticket, header, lease)
else
    return {{holder or line[1].header, ''}}
end
redis.call('HSET', state, 'phase', ticket == '' and 'running' or 'queued')
redis.call('PEXPIRE', state, lease)
return {{header, ticket}}
"""

# Returns the headers of the run that has the thread and of those that wait for it, in order.
LINE = f"""{_SHARED}
local thread, queue = unpack(KEYS)
local headers = {{redis.call('GET', thread) or nil}}
for _, waiting in ipairs(line_of(queue)) do table.insert(headers, waiting.header) end
return headers
"""

# Renews, takes or frees the thread, and adds events if they follow on from those stored.
# Returns a verdict, the last event that is stored, and whether the run has the thread. The verdict is
# "written", "elsewhere" (the stored events end at another place), "displaced" (another run has the thread)
# or "deleted".
# Most writes only add events. They leave out the last four keys, and the arguments that go with those.
WRITE = f"""{_SHARED}
local thread, request, run, state, log, queue, index, deleted, notices = unpack(KEYS)
local header, phase, state_life, findable, kept, expected, after, last, events, trim = unpack(ARGV)
local lease, index_life, ticket, announce, base_at, base = unpack(ARGV, 11)
local stored_phase, top, base_id = unpack(redis.call('HMGET', state, 'phase', 'top', 'base'))
local holder = redis.call('GET', thread)

if phase == 'released' then
    if holder == header then redis.call('DEL', thread) end
    for _, waiting in ipairs(line_of(queue)) do
        if waiting.header == header then redis.call('HDEL', queue, request) end
    end
    if stored_phase ~= 'released' and redis.call('EXISTS', queue) == 1 then
        notify(notices, lease, 'freed', header)
    end
    if holder ~= header and redis.call('EXISTS', deleted) == 1 then
        redis.call('DEL', state, log)
        return {{'deleted', 0, 0}}
    end
elseif stored_phase == 'released' then
    return {{'displaced', 0, 0}}
elseif phase == 'queued' and holder ~= header then
    -- If Redis has lost the line, it may have lost a live run's lease too. That run gets time to renew it.
    local was_in_line = redis.call('HEXISTS', queue, request) == 1
    stand_in_line(queue, request, ticket, header, lease)
    if was_in_line and not holder and line_of(queue)[1].header == header then
        holder, phase = header, 'running'
        redis.call('HDEL', queue, request)
        redis.call('SET', thread, header, 'PX', lease)
    end
elseif holder and holder ~= header then
    return {{'displaced', 0, 0}}
else
    holder = header
    redis.call('SET', thread, header, 'PX', state_life)
end

for _, key in ipairs({{request, run}}) do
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
redis.call('PEXPIRE', state, state_life)
redis.call('PEXPIRE', log, kept)

if index and top ~= '0' then
    local expiry = now() + index_life
    redis.call('ZREMRANGEBYSCORE', index, 0, now() - lease)
    redis.call('ZADD', index, expiry, request, expiry, run, expiry, state, expiry, log)
    redis.call('PEXPIRE', index, index_life)
    if announce == '1' and redis.call('HSETNX', state, 'announced', 1) == 1 then
        redis.call('DEL', deleted)
        notify(notices, lease, 'started', header)
    end
end
return {{verdict, tonumber(top), holder == header and 1 or 0}}
"""

# Marks a thread as deleted, and tells every worker. Returns the keys of its runs, for the caller to delete.
PURGE = f"""{_SHARED}
local index, deleted, notices = unpack(KEYS)
local header, lease, longest_kept = unpack(ARGV)
redis.call('SET', deleted, 1, 'PX', longest_kept)
notify(notices, lease, 'deleted', header)
return redis.call('ZRANGE', index, 0, -1)
"""

# Leaves a message for a worker. Returns whether the run that it is about still has an owner.
POST = """
local inbox, state = unpack(KEYS)
local message, lease = unpack(ARGV)
redis.call('XADD', inbox, 'MAXLEN', '~', 10000, '*', 'message', message)
redis.call('PEXPIRE', inbox, lease)
return redis.call('EXISTS', state)
"""
