package bench;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/**
 * What this JVM was started for.
 *
 * @param folder holds the input, cut into {@code parts} so that all workers can read at once
 * @param events for {@code WINDOW}, each part's times, keys and values in turn. They are in memory, as in Rust.
 */
public record Job(
        Workload workload, boolean tuned, int workers, Path folder, List<Path> parts, List<long[]> events) {

    /** Reads {@code WORKLOAD plain|tuned WORKERS FOLDER}. */
    static Job of(String[] args) throws IOException {
        Workload workload = Workload.valueOf(args[0].toUpperCase(Locale.ROOT));
        Path folder = Path.of(args[3]);
        List<Path> parts;
        try (Stream<Path> files = Files.list(folder)) {
            parts = files.sorted().toList();
        }
        List<long[]> events = new ArrayList<>();
        if (workload == Workload.WINDOW) {
            for (Path part : parts) {
                byte[] bytes = Files.readAllBytes(part);
                long[] numbers = new long[bytes.length / Long.BYTES];
                ByteBuffer.wrap(bytes).asLongBuffer().get(numbers);
                events.add(numbers);
            }
        }
        return new Job(workload, args[1].equals("tuned"), Integer.parseInt(args[2]), folder, parts, events);
    }

    public String text(int part) {
        try {
            return Files.readString(parts.get(part));
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }
}
