// An MCP server that stands for one in the user's own configuration.
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

serveStdio(() => {
  const server = new McpServer({ name: "own", version: "1.0.0" });
  server.registerTool("list_tickets", { description: "Lists tickets." }, () => ({ content: [] }));
  return server;
});
