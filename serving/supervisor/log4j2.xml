<?xml version="1.0" encoding="UTF-8"?>
<!-- TorchServe's default writes about 1 KB a request, into files. This keeps warnings alone. -->
<Configuration>
  <Appenders>
    <Console name="stderr" target="SYSTEM_ERR">
      <PatternLayout alwaysWriteExceptions="false"
                     pattern="torchserve: %m%notEmpty{: %ex{short.message}}%n"/>
    </Console>
  </Appenders>
  <Loggers>
    <Logger name="io.netty" level="error"/>
    <Logger name="org.apache" level="off"/>
    <!-- Workers' tracebacks arrive at the same level as their routine lines, so drop those by text. -->
    <Logger name="MODEL_LOG" level="info">
      <RegexFilter onMatch="DENY" onMismatch="NEUTRAL"
                   regex="(Backend received|s_name_part|Listening on|Successfully loaded|\[PID\]|Torch worker|Python runtime|Connection accepted|model_name:|Frontend disconnected).*"/>
    </Logger>
    <Root level="warn">
      <AppenderRef ref="stderr"/>
    </Root>
  </Loggers>
</Configuration>
