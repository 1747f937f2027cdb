-- Edits loops.c in Neovim as a user would, and leaves what it saw in seen.json.

local LIMIT_MS = 120000

local function wait_for(what, condition)
  assert(vim.wait(LIMIT_MS, condition, 20), "gave up waiting for " .. what)
end

local function verdicts()
  return vim.tbl_map(function(each)
    return { each.lnum, each.col, each.message }
  end, vim.diagnostic.get(0))
end

local function wait_for_verdict(message)
  wait_for(message, function()
    return (verdicts()[2] or {})[3] == message
  end)
  return verdicts()
end

local function hover(line)
  vim.api.nvim_win_set_cursor(0, { line, 2 })
  vim.lsp.buf.hover()
  wait_for("the hover", function()
    return #vim.api.nvim_list_wins() == 2
  end)
  local window = vim.api.nvim_list_wins()[2]
  local lines = vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(window), 0, -1, true)
  vim.api.nvim_win_close(window, true)
  return table.concat(lines, "\n")
end

local function add_pragma(line)
  local count = vim.api.nvim_buf_line_count(0)
  vim.ui.select = function(items, options, choose)
    choose(vim.tbl_filter(function(item)
      return options.format_item(item):find("(proved", 1, true)
    end, items)[1])
  end
  vim.api.nvim_win_set_cursor(0, { line, 0 })
  vim.lsp.buf.code_action()
  wait_for("the pragma", function()
    return vim.api.nvim_buf_line_count(0) > count
  end)
end

local function give_up(failure)
  io.stderr:write(failure)
  vim.cmd("cquit")
end

-- Keys are read only once this script has returned.
local function complete_above(line, typed, afterwards)
  local function check()
    if vim.fn.getline(line):find(typed .. ".") then
      afterwards()
    end
    vim.defer_fn(check, 20)
  end
  check()
  vim.defer_fn(function()
    give_up("gave up waiting for the completion")
  end, LIMIT_MS)
  vim.api.nvim_input(line .. "GO" .. typed .. "<C-x><C-o>")
end

xpcall(function()
  local seen = { opened = wait_for_verdict("dependent"), hover = hover(4) }
  vim.cmd("5substitute/i - 1/i/")
  seen.edited = wait_for_verdict("proved parallel")
  add_pragma(2)
  complete_above(5, "#pragma omp p", function()
    seen.lines = vim.api.nvim_buf_get_lines(0, 0, -1, true)
    vim.fn.writefile({ vim.json.encode(seen) }, "seen.json")
    vim.cmd("qall!")
  end)
end, give_up)
