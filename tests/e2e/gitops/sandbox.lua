-- Runs a health check as Argo CD does. Standard input is a chunk that returns the check's source and the object.
local source, object = assert(loadstring(io.read("*a")))()
local check = assert(loadstring(source))
setfenv(check, { obj = object, ipairs = ipairs, pairs = pairs, table = table, tostring = tostring, type = type })
-- Without the string library, strings have no methods either.
debug.setmetatable("", nil)
local health = check()
io.write(health.status, "\n", health.message or "")
