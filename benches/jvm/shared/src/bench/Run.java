package bench;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** One pass over the input, timed from its first row to its last result, so that deployment does not count. */
public final class Run {
    /** Engines serialize their functions, but run them in this JVM, where they find the run here. */
    static volatile Run current;

    public final Job job;
    public final Map<String, Long> answer = new ConcurrentHashMap<>();
    private volatile boolean started;
    private long start;
    private long end;

    Run(Job job) {
        this.job = job;
    }

    public static Run current() {
        return current;
    }

    /** The first call counts. */
    public void start() {
        if (!started) {
            synchronized (this) {
                if (!started) {
                    start = System.nanoTime();
                    started = true;
                }
            }
        }
    }

    /** The last call counts. */
    public synchronized void end() {
        end = System.nanoTime();
    }

    synchronized long nanos() {
        return end - start;
    }
}
