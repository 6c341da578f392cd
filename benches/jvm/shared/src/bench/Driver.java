package bench;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;

/**
 * Takes the Rust harness's orders. For each line of standard input it makes one run, and prints the nanoseconds,
 * a line of {@code key,sum} for each result, and an empty line.
 */
public final class Driver {
    /** Makes one run, and is idle again when it returns. */
    public interface Engine {
        void run(Run run) throws Exception;
    }

    public interface Starter {
        Engine start() throws Exception;
    }

    private Driver() {}

    /** Never returns: the engines' threads would keep the JVM alive. */
    public static void serve(String[] args, Starter starter) {
        var replies = new PrintWriter(System.out, false, StandardCharsets.UTF_8);
        // The engines log to standard output.
        System.setOut(System.err);
        try {
            Job job = Job.of(args);
            Engine engine = starter.start();
            var orders = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
            while (orders.readLine() != null) {
                Run run = new Run(job);
                Run.current = run;
                engine.run(run);
                replies.println(run.nanos());
                run.answer.forEach((key, sum) -> replies.println(key + "," + sum));
                replies.println();
                replies.flush();
            }
        } catch (Throwable error) {
            error.printStackTrace();
            Runtime.getRuntime().halt(1);
        }
        Runtime.getRuntime().halt(0);
    }
}
