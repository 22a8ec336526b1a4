# Fails on a plan that may delete or recreate an object, and says why.
[ .resource_changes[]?
  # With no change, disruptions still describes the last apply.
  | select(.mode == "managed" and .type == "tazuna_stack" and .change.actions != ["no-op"])
  | .address as $stack
  | .change
  | if .actions | index("delete") then
      "\($stack): the stack is destroyed"
    elif .after_unknown.disruptions == true then
      "\($stack): its disruptions are not known until apply"
    else
      (.after.disruptions // {}) | to_entries[]
      | select(.value == "delete" or .value == "recreate")
      | "\($stack): \(.value) \(.key)"
    end
]
| if length == 0 then empty else join("\n") + "\n" | halt_error(1) end
