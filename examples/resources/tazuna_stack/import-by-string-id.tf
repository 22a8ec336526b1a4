import {
  to = tazuna_stack.platform
  id = "platform"
}
