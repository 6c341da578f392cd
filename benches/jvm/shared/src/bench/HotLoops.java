package bench;

import java.util.HashMap;
import java.util.Map;
import java.util.function.ObjLongConsumer;

/**
 * The inside of the tuned programs. As in the tuned Rust peers, a worker sums its whole share of the input in a
 * table of its own, and the engine only routes and merges those sums.
 */
public final class HotLoops {
    private HotLoops() {}

    public static void sumShare(Job job, int worker, ObjLongConsumer<String> out) {
        Map<String, long[]> sums = new HashMap<>();
        for (int part = worker; part < job.parts().size(); part += job.workers()) {
            switch (job.workload()) {
                case WORD_COUNT -> countWords(job.text(part), sums);
                case CSV_SUM -> sumOrders(job.text(part), sums);
                case WINDOW -> sumWindows(job.events().get(part), out);
            }
        }
        sums.forEach((key, sum) -> out.accept(key, sum[0]));
    }

    private static void countWords(String text, Map<String, long[]> counts) {
        int start = 0;
        for (int at = 0; at < text.length(); at++) {
            if (text.charAt(at) <= ' ') {
                add(counts, text.substring(start, at), 1);
                start = at + 1;
            }
        }
    }

    /** Knows the order of the columns, and that nothing is quoted. */
    private static void sumOrders(String text, Map<String, long[]> totals) {
        for (int line = 0; line < text.length(); ) {
            int country = text.indexOf(',', text.indexOf(',', line) + 1) + 1;
            int quantity = text.indexOf(',', country) + 1;
            int cents = text.indexOf(',', quantity) + 1;
            line = text.indexOf('\n', cents) + 1;
            if (Integer.parseInt(text, quantity, cents - 1, 10) > 1) {
                add(totals, text.substring(country, quantity - 1), Long.parseLong(text, cents, line - 1, 10));
            }
        }
    }

    /** Knows that the events are in time order. */
    private static void sumWindows(long[] events, ObjLongConsumer<String> out) {
        for (int at = 0; at < events.length; ) {
            long start = Workload.windowStart(events[at]);
            Map<Long, long[]> sums = new HashMap<>();
            for (; at < events.length && events[at] < start + Workload.WINDOW_MS; at += 3) {
                add(sums, events[at + 1], events[at + 2]);
            }
            sums.forEach((key, sum) -> out.accept(start + "," + key, sum[0]));
        }
    }

    private static <K> void add(Map<K, long[]> sums, K key, long value) {
        long[] sum = sums.get(key);
        if (sum == null) {
            sums.put(key, new long[] {value});
        } else {
            sum[0] += value;
        }
    }
}
