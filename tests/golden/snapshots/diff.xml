<?xml version="1.0" encoding="utf-8"?>
<testsuites name="mcp-skew" tests="8" failures="3" errors="0">
  <testsuite name="mcp==2.4.1" time="0.00" tests="2" failures="0" errors="0" skipped="0">
    <testcase classname="mcp==2_4_1" name="id-echoed">
      <system-out>violation id-echoed-9682b8b1 (confirmed): unchanged violation
  status    unchanged
  sent      {"jsonrpc":"2.0","id":"unchanged violation","method":"ping"}
  expected  unchanged violation
  got       unchanged violation
  spec      https://spec.invalid/basic#ids

violation id-echoed-a47bfbe1 (confirmed): fixed violation
  status    fixed
  sent      {"jsonrpc":"2.0","id":"fixed violation","method":"ping"}
  expected  fixed violation
  got       fixed violation
  spec      https://spec.invalid/basic#ids</system-out>
    </testcase>
    <testcase classname="mcp==2_4_1" name="server-survives" />
  </testsuite>
  <testsuite name="mcp==1.30.0" time="0.00" tests="6" failures="3" errors="0" skipped="0">
    <testcase classname="mcp==1_30_0" name="targets-differ-bbb1e196">
      <failure message="targets-differ-bbb1e196: breaking change">change targets-differ-bbb1e196 (confirmed): breaking change
  status    new
  grade     breaking
  sent      {"jsonrpc":"2.0","id":"breaking change","method":"ping"}
  old       a result  (mcp==2.4.1)
  new       error 0  (mcp==1.30.0)
  expected  breaking change
  spec      https://spec.invalid/basic#ids</failure>
    </testcase>
    <testcase classname="mcp==1_30_0" name="id-echoed-c65262dc">
      <failure message="id-echoed-c65262dc: new warning">warning id-echoed-c65262dc (confirmed): new warning
  status    new
  sent      {"jsonrpc":"2.0","id":"new warning","method":"ping"}
  expected  new warning
  got       new warning
  spec      https://spec.invalid/basic#ids</failure>
    </testcase>
    <testcase classname="mcp==1_30_0" name="id-echoed-3e35d59d">
      <failure message="id-echoed-3e35d59d: new violation">violation id-echoed-3e35d59d (confirmed): new violation
  status    new
  sent      {"jsonrpc":"2.0","id":"new violation","method":"ping"}
  expected  new violation
  got       new violation
  spec      https://spec.invalid/basic#ids</failure>
    </testcase>
    <testcase classname="mcp==1_30_0" name="id-echoed">
      <system-out>violation id-echoed-9682b8b1 (confirmed): unchanged violation
  status    unchanged
  sent      {"jsonrpc":"2.0","id":"unchanged violation","method":"ping"}
  expected  unchanged violation
  got       unchanged violation
  spec      https://spec.invalid/basic#ids</system-out>
    </testcase>
    <testcase classname="mcp==1_30_0" name="server-survives" />
    <testcase classname="mcp==1_30_0" name="targets-differ">
      <system-out>change targets-differ-77ef0deb (confirmed): cosmetic change
  status    new
  grade     cosmetic
  sent      {"jsonrpc":"2.0","id":"cosmetic change","method":"ping"}
  old       a result  (mcp==2.4.1)
  new       error 0  (mcp==1.30.0)
  expected  cosmetic change
  spec      https://spec.invalid/basic#ids

change targets-differ-84fa6e0b (confirmed): compatible change
  status    new
  grade     compatible
  sent      {"jsonrpc":"2.0","id":"compatible change","method":"ping"}
  old       a result  (mcp==2.4.1)
  new       error 0  (mcp==1.30.0)
  expected  compatible change
  spec      https://spec.invalid/basic#ids</system-out>
    </testcase>
  </testsuite>
</testsuites>
