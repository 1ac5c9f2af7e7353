"""Make egs/mer: one invented sample for each of MER-Factory's pipelines, and one that is wrong.

The speech is synthesised, the faces are drawn, and the texts and intensities are made up. Needs
piper-tts.
"""

import json
from pathlib import Path
from typing import Any

import soundfile
from PIL import Image, ImageDraw

from tools.samples.piper_voices import RATE, speak
from versa.text.action_units import MEASURED_UNITS

ROOT = Path(__file__).resolve().parents[2] / "egs" / "mer"

SMILE = {"AU06_r": 1.9, "AU12_r": 2.7}
FROWN = {"AU04_r": 2.2, "AU15_r": 1.6}
SMILE_TEXT = "Cheek raiser (intensity: 1.90), Lip corner puller (smile) (intensity: 2.70)"
FROWN_TEXT = "Brow lowerer (intensity: 2.20), Lip corner depressor (intensity: 1.60)"
SMILE_PICTURE = "A drawing of a round yellow face that smiles."
FROWN_PICTURE = "A drawing of a round blue face with a downturned mouth."


def save_json(path: Path, document: dict[str, Any]) -> None:
    path.write_text(json.dumps(document, indent=4) + "\n")


def save_speech(path: Path, voice: str, words: str) -> None:
    # Mu-law halves the size.
    soundfile.write(path, speak(voice, words), RATE, subtype="ULAW")


def save_face(path: Path, smiling: bool) -> None:
    picture = Image.new("RGB", (96, 96), "white")
    pen = ImageDraw.Draw(picture)
    pen.ellipse((6, 6, 90, 90), fill="gold" if smiling else "lightblue", outline="black", width=2)
    for left in (30, 58):
        pen.ellipse((left, 32, left + 8, 42), fill="black")
    if smiling:
        pen.arc((26, 40, 70, 76), 20, 160, fill="black", width=3)
    else:
        pen.arc((28, 60, 68, 92), 205, 335, fill="black", width=3)
    picture.save(path, optimize=True)


def save_table(path: Path, peak: dict[str, float]) -> None:
    """Three frames in OpenFace's layout, without its presence flags. The second is the peak."""
    columns = [f"AU{unit:02}_r" for unit in sorted(MEASURED_UNITS)]
    lines = [["frame", "face_id", "timestamp", "confidence", "success", *columns]]
    for index, strength in enumerate((0.25, 1.0, 0.3)):
        intensities = [f"{strength * peak.get(column, 0):.2f}" for column in columns]
        lines.append([str(index + 1), "0", f"{index / 25:.3f}", "0.98", "1", *intensities])
    path.write_text("".join(", ".join(line) + "\n" for line in lines))


def new_sample(key: str) -> str:
    (ROOT / key).mkdir(parents=True, exist_ok=True)
    return f"{key}/{key}"


def full_sample(
    key: str, voice: str, words: str, smiling: bool, texts: dict[str, str], summary: str
) -> dict[str, Any]:
    """Write a sample of the full pipeline, and give its record for the plain manifest."""
    stem, peak = new_sample(key), SMILE if smiling else FROWN
    save_speech(ROOT / f"{stem}.wav", voice, words)
    save_face(ROOT / f"{stem}_peak_frame.png", smiling)
    save_table(ROOT / f"{stem}.csv", peak)
    peak_frame = {"frame_number": 2, "timestamp": 0.04, "top_aus_intensities": peak}
    document = {
        "source_path": f"{key}.mp4",
        "overall_peak_frame_info": peak_frame,
        "coarse_descriptions_at_peak": texts,
        "final_summary": summary,
    }
    save_json(ROOT / f"{stem}_merr_data.json", document)
    return {
        "key": key,
        "summary": summary,
        "au_text": texts["visual_expression"],
        "au_csv": f"{stem}.csv",
        "image": f"{stem}_peak_frame.png",
        "image_text": texts["visual_objective"],
        "pred": f"{stem}.wav",
        "audio_text": texts["audio_analysis"],
        "text": texts["audio_analysis"].partition("\n")[0],
        "premise": summary,
        "hypotheses": [texts["video_content"], texts["audio_analysis"]],
    }


def full_samples() -> list[dict[str, Any]]:
    faithful = {
        "visual_expression": SMILE_TEXT,
        "visual_objective": SMILE_PICTURE,
        "audio_analysis": "We won the prize!\nThe voice is cheerful.",
        "video_content": "A woman reads a letter and smiles.",
    }
    wrong = {
        "visual_expression": "Brow lowerer and a jaw drop, but no smile.",
        "visual_objective": "A red bicycle leans against a fence.",
        "audio_analysis": "I kissed the crane.\nThe voice is low and weary.",
        "video_content": "A man stands alone on an empty platform.",
    }
    summary = (
        'A woman reads a letter, smiles and says "We won the prize!" in a cheerful voice. '
        "Her raised cheeks show real joy."
    )
    wrong_summary = "The man sits in a crowd. The man shouts with joy. The man is happy, happy."
    return [
        full_sample("prize", "ljspeech", "We won the prize!", True, faithful, summary),
        full_sample("platform", "john", "I missed the train.", False, wrong, wrong_summary),
    ]


def partial_samples() -> None:
    documents = {
        ("call", "audio"): {
            "source_path": "../call.wav",
            "audio_analysis": "Please wait here.\nA calm woman speaks in a quiet room.",
        },
        ("kite", "video"): {
            "source_path": "kite.mp4",
            "llm_video_summary": "A child runs along a beach and laughs as a kite climbs.",
        },
        ("portrait", "image"): {
            "source_path": "../portrait.png",
            "au_text_description": FROWN_TEXT,
            "llm_au_description": "The corners of the mouth turn down.",
            "image_visual_description": FROWN_PICTURE,
            "final_summary": "The blue face has a downturned mouth, so it looks sad.",
        },
        ("frown", "au"): {"source_path": "frown.mp4", "overall_peak_au_description": FROWN_TEXT},
    }
    for (key, kind), document in documents.items():
        save_json(ROOT / f"{new_sample(key)}_{kind}_analysis.json", document)
    save_speech(ROOT / "call.wav", "ljspeech", "Please wait here.")
    save_face(ROOT / "portrait.png", smiling=False)
    save_table(ROOT / "frown" / "frown.csv", FROWN)


def save_records(name: str, records: list[dict[str, Any]]) -> None:
    (ROOT / name).write_text("".join(json.dumps(record) + "\n" for record in records))


def save_scores() -> None:
    """Made-up scores, for the composite's own recipe."""
    grounding = {"clip_image_score": 0.65, "clap_audio_score": 0.7, "asr_wer": 0.15}
    style = {"distinct1": 0.8, "distinct2": 1.0, "repetition_rate": 0.2}
    full = {"key": "full", **grounding, "au_f1": 1.0, "nli_consistency_score": 0.5, **style}
    save_records("scores.jsonl", [full, {"key": "text_only", **style}])


def main() -> None:
    save_records("manifest.jsonl", full_samples())
    partial_samples()
    save_scores()
    (ROOT / ".gitignore").write_text("evaluation*\n")


if __name__ == "__main__":
    main()
