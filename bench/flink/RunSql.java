import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.plugin.PluginUtils;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;

/**
 * Runs SQL scripts on an embedded Flink: RunSql [-Dkey=value]... SCRIPT.sql...
 * Prints "job_ms N" for each job: Flink's own run time, without JVM start-up and planning.
 */
public class RunSql {
    private static final Pattern TOKEN = Pattern.compile("'[^']*'|`[^`]*`|--[^\n]*|;|[^'`;-]+|-");
    private static final Pattern SET = Pattern.compile("(?is)SET\\s+'([^']*)'\\s*=\\s*'([^']*)'");

    public static void main(String[] args) throws Exception {
        Configuration base = new Configuration();
        base.setString("parallelism.default", "1");
        for (String host : List.of("rest.bind-address", "jobmanager.bind-host", "taskmanager.bind-host")) {
            base.setString(host, "127.0.0.1");
        }
        for (String arg : args) {
            if (arg.startsWith("-D")) {
                String[] option = arg.substring(2).split("=", 2);
                base.setString(option[0], option[1]);
            } else {
                run(arg, new Configuration(base));
            }
        }
        System.exit(0);
    }

    private static void run(String script, Configuration config) throws Exception {
        List<String> statements = new ArrayList<>();
        for (String statement : split(Files.readString(Path.of(script)))) {
            Matcher set = SET.matcher(statement);
            if (set.matches()) {
                config.setString(set.group(1), set.group(2));
            } else {
                statements.add(statement);
            }
        }
        if (System.getenv("FLINK_PLUGINS_DIR") != null) {
            FileSystem.initialize(config, PluginUtils.createPluginManagerFromRootFolder(config));
        }
        TableEnvironment tables = TableEnvironment.create(config);
        for (String statement : statements) {
            TableResult result = tables.executeSql(statement);
            if (result.getJobClient().isEmpty()) {
                continue;
            }
            if (statement.matches("(?is)(INSERT|EXECUTE|CREATE)\\b.*")) {
                long millis = result.getJobClient().get().getJobExecutionResult().get().getNetRuntime();
                System.out.println("job_ms " + millis);
            } else {
                result.print();
            }
        }
    }

    /** Splits on semicolons outside quotes, comments and STATEMENT SET blocks. */
    private static List<String> split(String text) {
        List<String> statements = new ArrayList<>();
        StringBuilder current = new StringBuilder();
        for (Matcher token = TOKEN.matcher(text + "\n;"); token.find(); ) {
            if (token.group().startsWith("--")) {
                continue;
            }
            String soFar = token.group().equals(";") ? current.toString().strip() : null;
            boolean inSet = soFar != null && soFar.matches("(?is)EXECUTE\\s+STATEMENT\\s+SET.*") && !soFar.matches("(?is).*;\\s*END");
            if (soFar == null || inSet) {
                current.append(token.group());
                continue;
            }
            if (!soFar.isEmpty()) {
                statements.add(soFar);
            }
            current.setLength(0);
        }
        return statements;
    }
}
