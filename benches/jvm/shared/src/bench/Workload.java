package bench;

/** The benchmark's workloads of the same names. Each answers with a sum for each key. */
public enum Workload {
    /** Lines of words. The key is a word. */
    WORD_COUNT,
    /** Lines of {@code id,customer,country,quantity,cents}. The key is a country; single items do not count. */
    CSV_SUM,
    /** Events of a time, a key and a value. The key is {@code window_start,key}. */
    WINDOW;

    public static final long WINDOW_MS = 1_000;

    public static long windowStart(long time) {
        return time - Math.floorMod(time, WINDOW_MS);
    }
}
