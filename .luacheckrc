std = "lua51"
max_line_length = 120

-- Argo CD gives a health check the object, and none of the libraries for strings, numbers or files.
files["deploy/argocd"] = { read_globals = { "obj" }, not_globals = { "string", "math", "io", "debug", "coroutine" } }
